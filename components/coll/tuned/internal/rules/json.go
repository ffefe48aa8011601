package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mica-mpi/mica/framework/coll"
)

const jsonVersion = 3

var placements = map[string]Placement{"any": 0, "single-node": SingleNode, "one-per-node": OnePerNode}

func readJSON(f *File, text string, names Names) error {
	d, root, err := parseDocument(f, text)
	if err != nil {
		return err
	}
	top := d.object("a rules file", root, "rule_file_version", "module", "collectives", "$schema")
	if v := top["rule_file_version"]; v != nil && d.integer(top, "rule_file_version", unbounded) != jsonVersion {
		d.failf(v, "rule_file_version must be %d, not %s", jsonVersion, describe(v))
	}
	if v := top["module"]; v != nil && !strings.EqualFold(stringOf(v), "tuned") {
		d.failf(v, `module must be "tuned", not %s`, describe(v))
	}
	for _, member := range d.members("collectives", d.required(top, "collectives", root)) {
		op := d.operation(&member.Name)
		if _, repeated := f.blocks[op]; repeated {
			d.failf(&member.Name, "collective %v is listed twice", op)
		}
		var blocks []Block
		for _, v := range d.array(op.String(), &member.Value) {
			blocks = append(blocks, d.block(&v, op, names(op)))
		}
		f.blocks[op] = blocks
	}
	return d.err
}

func (d *document) operation(name *hujson.Value) coll.Operation {
	var known []string
	for op := range coll.Operations() {
		if strings.EqualFold(op.String(), stringOf(name)) {
			return op
		}
		known = append(known, op.String())
	}
	d.failf(name, "unknown collective %s; want one of %s", describe(name), strings.Join(known, ", "))
	return 0
}

func (d *document) block(v *hujson.Value, op coll.Operation, names []string) Block {
	fields := d.object("a block", v, "comm_size_min", "comm_size_max", "comm_rank_distribution", "rules")
	block := Block{ranks: d.bounds(fields, "comm_size_min", "comm_size_max")}
	if given := fields["comm_rank_distribution"]; given != nil {
		var known bool
		if block.placement, known = placements[strings.ToLower(stringOf(given))]; !known {
			d.failf(given, `comm_rank_distribution must be "any", "single-node" or "one-per-node", not %s`, describe(given))
		}
	}
	for _, item := range d.array("rules", d.required(fields, "rules", v)) {
		if r, known := d.rule(&item, op, names); known {
			block.add(r)
		}
	}
	return block
}

// rule reports false for a rule whose algorithm is unknown.
func (d *document) rule(v *hujson.Value, op coll.Operation, names []string) (Rule, bool) {
	fields := d.object("a rule", v, "msg_size_min", "msg_size_max", "alg", "faninout", "seg_size", "reqs")
	r := Rule{
		Line:         d.line(v.StartOffset),
		bytes:        d.bounds(fields, "msg_size_min", "msg_size_max"),
		Fanout:       d.integer(fields, "faninout", math.MaxInt32),
		SegmentBytes: d.integer(fields, "seg_size", unbounded),
		MaxRequests:  d.integer(fields, "reqs", math.MaxInt32),
	}
	alg := d.required(fields, "alg", v)
	if alg.Value.Kind() == '"' {
		r.Algorithm = slices.Index(append([]string{"ignore"}, names...), strings.ToLower(stringOf(alg)))
	} else {
		r.Algorithm = d.integer(fields, "alg", unbounded)
	}
	if r.Algorithm < 0 || r.Algorithm > len(names) {
		d.notef(alg, "skipping a rule: %v has no algorithm %s, only %s", op, describe(alg), legal(names))
		return r, false
	}
	return r, true
}

func (d *document) bounds(fields fields, leastKey, mostKey string) bounds {
	b := bounds{d.integer(fields, leastKey, unbounded), unbounded}
	if most := fields[mostKey]; most != nil && !strings.EqualFold(stringOf(most), "inf") {
		if b.most = d.integer(fields, mostKey, unbounded); b.most < b.least {
			d.failf(most, "%s %d is below %s %d", mostKey, b.most, leastKey, b.least)
		}
	}
	return b
}
