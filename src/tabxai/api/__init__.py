"""The public functions and classes. They pass arguments on, and hold no logic of their own."""
