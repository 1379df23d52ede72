"""The platform's protocols on Linux, and the kernel's interfaces that they use."""
