"""What runs on the host for any back end: the driver, and the section of weights."""
