package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/params"
)

// launcherSettings are the parameters of Open MPI 4's and 5's launchers that change
// what a job does. The others tune daemons, ssh and the like. A name that begins
// orte_ also stands for the one that begins prte_.
var launcherSettings = []struct {
	names string
	apply action
}{
	{"orte_default_hostfile", addHostFile},
	{"orte_default_dash_host", setDefaultHosts},
	{"orte_set_default_slots", setDefaultSlots},
	{"orte_rankfile rmaps_rank_file_path", setRankFile},
	{"mapby map_by rmaps_default_mapping_policy rmaps_base_mapping_policy", setMapping},
	{"rankby rank_by rmaps_default_ranking_policy rmaps_base_ranking_policy", setRanking},
	{"rmaps_ppr_pattern rmaps_base_pattern", as(setMapping, "ppr:%s")},
	{"rmaps_ppr_n_pernode rmaps_base_n_pernode", as(setMapping, "ppr:%s:node")},
	{"rmaps_ppr_n_persocket rmaps_base_n_persocket", as(setMapping, "ppr:%s:package")},
	{"rmaps_ppr_pernode rmaps_base_pernode", ifOn(as(setMapping, "ppr:1:node"))},
	{"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", as(setMapping, ":pe=%s")},
	{"rmaps_base_bycore", ifOn(as(setMapping, "core"))},
	{"rmaps_base_oversubscribe", ifOn(as(setMapping, ":oversubscribe"))},
	{"rmaps_base_no_oversubscribe", ifOn(as(setMapping, ":nooversubscribe"))},
	{"rmaps_base_no_schedule_local", ifOn(as(setMapping, ":nolocal"))},
	{"bindto bind_to hwloc_default_binding_policy hwloc_base_binding_policy", setBinding},
	{"hwloc_base_bind_to_core opal_paffinity_alone mpi_paffinity_alone", ifOn(as(setBinding, "core"))},
	{"hwloc_base_bind_to_socket", ifOn(as(setBinding, "package"))},
	{"hwloc_default_cpu_list hwloc_base_cpu_list hwloc_base_cpu_set", setCoreList},
	{"hwloc_use_hwthreads_as_cpus hwloc_base_use_hwthreads_as_cpus", ifOn(as(setMapping, ":hwtcpus"))},
	{"hwloc_base_report_bindings", ifOn(as(setDisplay, "bindings"))},
	{"rmaps_base_display_map rmaps_base_display_devel_map", ifOn(as(setDisplay, "map"))},
	{"orte_display_alloc orte_display_devel_alloc", ifOn(as(setDisplay, "allocation"))},
	{"display orte_display", setDisplay},
	{"orte_output", setOutput},
	{"iof_tag_output orte_tag_output", ifOn(as(setOutput, "tag"))},
	{"iof_timestamp_output orte_timestamp_output", ifOn(as(setOutput, "timestamp"))},
	{"iof_base_redirect_app_stderr_to_stdout", ifOn(as(setOutput, "merge"))},
	{"orte_output_filename", setOutputDirectory},
	{"rtos runtime_options", setRuntimeOptions},
	{"orte_do_not_launch", ifOn(as(setRuntimeOptions, "donotlaunch"))},

	{"state_base_error_non_zero_exit orte_abort_on_non_zero_status", ifOff(cannot(failureEndsJob))},
	{"orte_allowed_exit_without_sync orte_enable_recovery orte_enable_ft orte_max_restarts", ifOn(cannot(failureEndsJob))},
	{"state_base_recoverable state_base_continuous state_base_autorestart state_base_max_restarts", ifOn(cannot(failureEndsJob))},
	{"orte_allocation_required", ifOn(cannot("mpirun also runs outside a scheduler's allocation"))},
	{"orte_set_default_slots_override", ifOn(cannot("give the slots with --host"))},
	{"orte_fork_agent orte_exec_agent odls_base_exec_agent", cannot("put the wrapper before the program")},
	{"orte_xterm orte_xml_file", cannot("use --output")},
	{"iof_xml_output orte_xml_output", ifOn(cannot("use --output"))},
	{"ess_base_forward_signals ess_hnp_forward_signals", when(namesOtherSignals, cannot("mpirun passes on SIGUSR1 and SIGUSR2, and the signals that end or suspend the job"))},
	{"hwloc_default_mem_alloc_policy hwloc_base_mem_alloc_policy", cannotUnless("none", "start the program under numactl")},
}

const failureEndsJob = "without --with-ft ulfm a failed rank always ends the job"

func isOff(value string) bool {
	return slices.Contains([]string{"0", "f", "false", "n", "no", "off", "disabled"}, strings.ToLower(value))
}

func ifOn(apply action) action  { return when(func(v string) bool { return !isOff(v) }, apply) }
func ifOff(apply action) action { return when(isOff, apply) }

func when(holds func(value string) bool, apply action) action {
	return func(c *commandLine, values []string) error {
		if !holds(values[0]) {
			return nil
		}
		return apply(c, nil)
	}
}

func cannot(instead string) action {
	return func(*commandLine, []string) error { return errors.New(instead) }
}

func cannotUnless(harmless, instead string) action {
	return when(func(v string) bool { return !strings.EqualFold(v, harmless) }, cannot(instead))
}

func namesOtherSignals(list string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToUpper(list), ","), func(name string) bool {
		return !slices.Contains([]string{"USR1", "USR2", "TSTP", "CONT"}, strings.TrimPrefix(strings.TrimSpace(name), "SIG"))
	})
}

func setDefaultHosts(c *commandLine, values []string) error {
	err := addHosts(c, values)
	c.layout.hosts = c.current().hosts
	return err
}

func setDefaultSlots(c *commandLine, values []string) (err error) {
	if !strings.EqualFold(values[0], "cores") {
		c.layout.defaultSlots, err = parseSlots(values[0])
	}
	return err
}

// adopt lets the launcher's parameters, given weakest first, say what the flags left
// open. A site's file or a cluster's environment reaches every job, so one that cannot
// be obeyed draws a warning where its flag would be refused.
func (c *commandLine) adopt(settings []params.Description, check func(*commandLine) error) {
	decided := map[int]bool{}
	for _, s := range slices.Backward(settings) {
		i := findLauncherSetting(s.Name)
		if i < 0 || decided[i] {
			continue
		}
		decided[i] = true
		value := strings.TrimSpace(s.Value)
		if value == "" {
			continue
		}
		asked := commandLine{programs: []program{{}}}
		err := launcherSettings[i].apply(&asked, []string{value})
		with := *c
		if err == nil {
			with.add(asked)
			err = check(&with)
		}
		if err != nil {
			c.warnf("ignoring %s=%.200q (from %s): %v", s.Name, s.Value, s.Source, err)
			continue
		}
		*c = with
	}
}

func findLauncherSetting(name string) int {
	if rest, ok := strings.CutPrefix(name, "prte_"); ok {
		name = "orte_" + rest
	}
	for i, s := range launcherSettings {
		if slices.Contains(strings.Fields(s.names), name) {
			return i
		}
	}
	return -1
}

func (c *commandLine) add(weaker commandLine) {
	c.layout = c.layout.or(weaker.layout)
	c.timeout = cmp.Or(c.timeout, weaker.timeout)
	r, s := &c.reports, &c.streams
	r.only = r.only || weaker.reports.only
	r.allocation = r.allocation || weaker.reports.allocation
	r.rankMap = r.rankMap || weaker.reports.rankMap
	r.bindings = r.bindings || weaker.reports.bindings
	s.Tag = s.Tag || weaker.streams.Tag
	s.TagRank = s.TagRank || weaker.streams.TagRank
	s.Timestamp = s.Timestamp || weaker.streams.Timestamp
	s.MergeStderr = s.MergeStderr || weaker.streams.MergeStderr
	if s.Directory == "" && s.FilePrefix == "" {
		s.Directory, s.FilePrefix, s.FilesOnly = weaker.streams.Directory, weaker.streams.FilePrefix, weaker.streams.FilesOnly
	}
}

// withPRTE adds to the usual settings what only Open MPI 5's launcher reads: beneath
// them the site's host file and its own parameter files, and just above their files
// the PRTE_MCA_* variables.
func (c *commandLine) withPRTE(usual []params.Description, environ []string) (settings []params.Description) {
	etc := filepath.Join(cmp.Or(os.Getenv("OPAL_PREFIX"), ownPrefix()), "etc")
	for _, path := range existing(filepath.Join(etc, "openmpi-default-hostfile"), filepath.Join(etc, "prte-default-hostfile")) {
		settings = append(settings, params.Description{Name: "prte_default_hostfile", Value: path, Source: "default"})
	}
	files := existing(os.Getenv("HOME")+"/.prte/mca-params.conf", filepath.Join(etc, "prte-mca-params.conf"))
	if len(files) > 0 {
		set, err := params.Load(params.Sources{API: []params.Setting{{Name: "mca_base_param_files", Value: strings.Join(files, ",")}}})
		if err != nil {
			c.warnf("ignoring %v", err)
		} else {
			settings = append(settings, set.Unregistered()...)
		}
	}
	for len(usual) > 0 && usual[0].Source != "environment" {
		settings, usual = append(settings, usual[0]), usual[1:]
	}
	for _, variable := range environ {
		if rest, ok := strings.CutPrefix(variable, "PRTE_MCA_"); ok {
			name, value, _ := strings.Cut(rest, "=")
			settings = append(settings, params.Description{Name: name, Value: value, Source: "environment"})
		}
	}
	return append(settings, usual...)
}

func existing(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}
