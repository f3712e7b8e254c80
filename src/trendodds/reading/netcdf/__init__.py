"""netCDF files and xarray objects, read through their CF metadata."""
