package kernel

func available() []instructionSet { return nil }
