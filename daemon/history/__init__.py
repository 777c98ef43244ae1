"""What a stream's results used to be, in bounded space."""
