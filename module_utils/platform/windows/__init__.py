"""The platform's protocols on Windows, and the scripts and control codes that they use."""
