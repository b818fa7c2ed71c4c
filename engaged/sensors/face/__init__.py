"""A face tracker on LiteRT: from pictures to heads."""
