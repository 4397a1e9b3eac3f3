"""How a camera makes its images. Only a world with a camera compiles these kernels."""
