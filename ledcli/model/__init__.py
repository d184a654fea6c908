"""Networks, their files, and running them on planes."""
