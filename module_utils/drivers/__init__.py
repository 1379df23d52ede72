"""Installing, loading and checking the kernel modules that drive the devices."""
