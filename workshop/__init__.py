"""Makes every model, level and sound of `gorge`, from seeds: `python -m workshop`."""
