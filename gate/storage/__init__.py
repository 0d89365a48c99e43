"""What the gate keeps on disk: baselines, results, reports and cached replies."""
