"""What the scripts share. Python 3.9+ on Linux or macOS, standard library only."""
