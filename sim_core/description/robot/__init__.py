"""The parts of a robot that a world file sets. Each module holds a part's keys, and builds the part from them."""
