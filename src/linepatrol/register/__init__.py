"""The defect register: towers, flights and defects over time, and matching between photos."""
