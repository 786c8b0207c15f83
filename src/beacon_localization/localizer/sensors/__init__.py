"""One file or folder for each kind of sensor. Nothing else asks which kind it has."""
