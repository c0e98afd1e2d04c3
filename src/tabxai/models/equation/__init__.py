"""A regression model as arithmetic on the user's columns, in a file that people can read and write."""
