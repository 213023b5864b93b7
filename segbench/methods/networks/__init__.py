"""Pretrained networks. PyTorch and transformers are imported inside functions, so the core needs neither."""
