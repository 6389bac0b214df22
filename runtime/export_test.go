package runtime

// IsStopping reports whether the call's kernels have been told to stop.
func (c *Call) IsStopping() bool { return c.watcher.stop.isSet() }
