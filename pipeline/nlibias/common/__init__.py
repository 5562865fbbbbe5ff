"""What every layer needs: errors, safe writes, settings and the places of outputs."""
