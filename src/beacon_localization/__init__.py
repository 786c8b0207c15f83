"""Indoor localization from beacon ranges, wheels, camera markers and walls."""
