"""Which statements about the features hold over refits."""
