"""``locate-zoom``: a rigid match where one holds, and pretrained networks elsewhere."""
