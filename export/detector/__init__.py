"""The block detector's trainer. AGPL-3.0: see NOTICE in this folder."""
