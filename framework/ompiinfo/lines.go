package ompiinfo

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/params"
)

// The lines of this file have the shapes of Open MPI's, which scripts depend on.

// Mica's interfaces have no version numbers, so a component's line shows those of
// the Open MPI 5 interfaces that they stand for.
const mcaVersion = "2.1.0"

const labelColumns = 24

// oneLine keeps a value or a help text from posing as further lines.
var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace

func labelled(w io.Writer, label, text string) {
	fmt.Fprintf(w, "%*s: %s\n", labelColumns, label, oneLine(text))
}

func continued(w io.Writer, text string) {
	fmt.Fprintf(w, "%*s  %s\n", labelColumns, "", oneLine(text))
}

func fields(w io.Writer, fields ...string) { fmt.Fprintln(w, oneLine(strings.Join(fields, ":"))) }

func (l listing) pretty(w io.Writer) {
	for _, f := range l.facts {
		labelled(w, f.label, f.text)
	}
	for _, c := range l.Components {
		labelled(w, "MCA "+c.Framework, fmt.Sprintf("%s (MCA v%s, API v%s, Component v%s)", c.Name, mcaVersion, c.apiVersion, l.Version))
	}
	var previous string
	for _, p := range l.Parameters {
		label := "MCA " + p.Framework + " " + p.Component
		if label != previous {
			labelled(w, label, strings.Repeat("-", 51))
		}
		previous = label
		labelled(w, label, p.summary())
		if p.Help != "" {
			continued(w, p.Help)
		}
		if len(p.Enumerators) > 0 {
			continued(w, "Valid values: "+p.validValues())
		}
	}
}

func (p parameter) summary() string {
	noun := "parameter"
	if p.Scope == params.Constant.String() {
		noun = "informational"
	}
	audience := [...]string{"user", "tuner", "dev"}[(p.Level-1)/3] + "/" + [...]string{"basic", "detail", "all"}[(p.Level-1)%3]
	text := fmt.Sprintf(`%s "%s" (current value: "%s", data source: %s, level: %d %s, type: %s`, noun, p.Name, p.Value, p.dataSource(), p.Level, audience, p.Type)
	if len(p.Synonyms) > 0 {
		text += ", synonyms: " + strings.Join(p.Synonyms, ", ")
	}
	return text + ")"
}

// dataSource is the source as a rank would see it: mpirun turns --mca into environment.
func (p parameter) dataSource() string {
	if p.Source == "command line" {
		return "environment"
	}
	return p.Source
}

func (p parameter) validValues() string {
	if p.Type == "bool" {
		return "0|f|false|disabled|no|n, 1|t|true|enabled|yes|y"
	}
	values := make([]string, len(p.Enumerators))
	for i, e := range p.Enumerators {
		values[i] = fmt.Sprintf("%d|%s", e.Value, e.Name)
	}
	return strings.Join(values, ", ")
}

func (l listing) parsable(w io.Writer) {
	for _, f := range l.facts {
		fields(w, f.key, quotedIfColon(f.text))
	}
	for _, c := range l.Components {
		for _, version := range []string{"mca:" + mcaVersion, "api:" + c.apiVersion, "component:" + l.Version} {
			fields(w, "mca", c.Framework, c.Name, "version", quotedIfColon(version))
		}
	}
	for _, p := range l.Parameters {
		field := func(name, text string) { fields(w, "mca", p.Framework, p.Component, "param", p.Name, name, text) }
		status := "read-only"
		if p.Settable {
			status = "writeable"
		}
		field("value", quotedIfColon(p.Value))
		field("source", p.dataSource())
		field("status", status)
		field("level", strconv.Itoa(p.Level))
		field("help", p.Help)
		for _, e := range p.Enumerators {
			field("enumerator:value:"+strconv.Itoa(e.Value), e.Name)
		}
		field("deprecated", "no")
		field("type", p.Type)
		for _, synonym := range p.Synonyms {
			field("synonym:name", synonym)
		}
		field("disabled", "false")
	}
}

func quotedIfColon(text string) string {
	if strings.Contains(text, ":") {
		return `"` + text + `"`
	}
	return text
}
