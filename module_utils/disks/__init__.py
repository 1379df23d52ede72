"""Finding the device that an inventory names, and guarding it against every other use."""
