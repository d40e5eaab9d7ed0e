"""What methods find beside their effects, as values. The module of the same name in `report/sections/` says each."""
