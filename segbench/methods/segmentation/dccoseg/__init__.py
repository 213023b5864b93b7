"""Co-segmentation by discriminative clustering (Joulin, Bach and Ponce, 2010 and 2012)."""
