"""What every layer needs: errors, safe writes, settings, paths, words and labels."""
