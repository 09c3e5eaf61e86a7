"""A benchmark's reports. `compose` decides what they say; one module per format decides how."""
