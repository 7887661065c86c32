"""Fall recovery: recognising a fall, going soft, rolling over and standing up."""
