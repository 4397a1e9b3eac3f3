"""The commonest calls, each as one direct stage. `ports` says how they take their turn without the lock."""
