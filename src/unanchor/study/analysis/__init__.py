"""What the anchors did to each question, and how such figures are pooled and tested."""
