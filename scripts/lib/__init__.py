"""What the scripts share. Python 3.9+, standard library only."""
