"""The Debian base images that systems run on."""
