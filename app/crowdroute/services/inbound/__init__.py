"""Answers that come by webhook. `postbox.Postbox` is the way in."""
