package tcp

// addressLabels returns none, since an alias here has no name of its own.
func addressLabels() (map[deviceAddress]string, error) { return nil, nil }
