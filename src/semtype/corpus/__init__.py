"""Clean, order and store geotagged photos, and answer neighbourhood queries on them."""
