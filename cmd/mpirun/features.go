package main

import (
	"slices"
	"strings"
)

// feature is something that flags can ask of mpirun, and that an engine cannot do.
type feature struct {
	lackedBy []engineName
	asked    func(c *commandLine) bool
}

var bothEngines = []engineName{srun, hydra}

// features must list whatever an engine's plan leaves out, so that no flag is dropped silently.
var features = []*feature{
	{bothEngines, func(c *commandLine) bool { return c.metricsTargets != "" }},
	{bothEngines, func(c *commandLine) bool { return c.preload }},
	{bothEngines, func(c *commandLine) bool { return c.reports.allocation || c.reports.rankMap || c.reports.bindings }},

	{bothEngines, func(c *commandLine) bool { return isHardware(c.layout.mapBy) }},
	{bothEngines, func(c *commandLine) bool { return c.layout.acrossHosts == "seq" }},
	{bothEngines, func(c *commandLine) bool { return c.layout.rankFile != "" }},
	{bothEngines, func(c *commandLine) bool { return c.layout.rankBy != "" }},
	{bothEngines, func(c *commandLine) bool { return c.layout.coreList != nil || c.layout.ordered }},
	{bothEngines, func(c *commandLine) bool { return c.layout.threadsAsCores }},
	{[]engineName{srun}, func(c *commandLine) bool { return c.layout.bindTo != "" && slurmBindings[c.layout.bindTo] == "" }},
	{[]engineName{srun}, func(c *commandLine) bool { return c.launcher != "" && c.launcher != "slurm" }},

	{bothEngines, func(c *commandLine) bool { return c.streams.Timestamp }},
	{bothEngines, func(c *commandLine) bool { return c.streams.MergeStderr }},
	{bothEngines, func(c *commandLine) bool { return c.streams.Directory != "" || c.streams.FilePrefix != "" }},
	{[]engineName{hydra}, func(c *commandLine) bool { return c.streams.InputRank != 0 }},
}

// noteFeatures records which of the features the flag that was just applied asks for.
func (c *commandLine) noteFeatures(flag []string) {
	for _, f := range features {
		if f.asked(c) && c.askedBy[f] == "" {
			c.askedBy[f] = strings.Join(flag, " ")
		}
	}
}

// unsupportedBy returns a feature that is asked for and that the engine lacks, or nil.
func (c *commandLine) unsupportedBy(e engineName) *feature {
	for _, f := range features {
		if f.asked(c) && slices.Contains(f.lackedBy, e) {
			return f
		}
	}
	return nil
}
