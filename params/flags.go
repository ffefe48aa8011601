package params

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/errs"
)

// AddFlags adds --mca and --tune to flags, which must be parsed afterwards and
// before [Load]. A flag of either name that is there already is left alone.
//
// Both "--mca name=value" and "--mca name value" work. To pflag the value of the
// second is a positional argument, which stays in flags.Args: use [Args] for the
// application's own. In that form a value may begin with a dash only if it is a
// negative decimal number, and flags must be interspersed, as is the default.
func AddFlags(flags *pflag.FlagSet) {
	if flags.Lookup("mca") == nil {
		flags.Var(&mcaFlag{flags: flags}, "mca", "set an MCA parameter: --mca `name value` or --mca name=value; repeatable")
	}
	if flags.Lookup("tune") == nil {
		flags.Var(new(tuneFlag), "tune", "read MCA parameters from `files`, a comma list with the strongest first")
	}
}

// Args returns the positional arguments of flags, which has been parsed,
// without the values of "--mca name value".
func Args(flags *pflag.FlagSet) []string {
	args := slices.Clone(flags.Args())
	if mca, ok := lookupFlag[*mcaFlag](flags, "mca"); ok {
		for i, use := range slices.Backward(mca.uses) {
			if mca.valueIsPositional(i) {
				args = slices.Delete(args, use.position, use.position+1)
			}
		}
	}
	return args
}

func lookupFlag[V pflag.Value](flags *pflag.FlagSet, name string) (value V, ok bool) {
	if flag := flags.Lookup(name); flag != nil {
		value, ok = flag.Value.(V)
	}
	return value, ok
}

func flagSettings(flags *pflag.FlagSet) ([]Setting, error) {
	if flags == nil {
		return nil, nil
	}
	if !flags.Parsed() {
		return nil, errs.New(errs.ErrArg, "the flag set has not been parsed: call its Parse before the session starts")
	}
	var settings []Setting
	if tune, ok := lookupFlag[*tuneFlag](flags, "tune"); ok && len(*tune) > 0 {
		settings = append(settings, Setting{tuneParam, tune.String()})
	}
	mca, ok := lookupFlag[*mcaFlag](flags, "mca")
	if !ok {
		return settings, nil
	}
	for i, use := range mca.uses {
		if mca.valueIsPositional(i) {
			use.Value = flags.Arg(use.position)
		} else if !use.hasValue {
			return nil, missingValue(use.Name)
		}
		settings = append(settings, use.Setting)
	}
	return settings, nil
}

func missingValue(name string) error {
	return errs.New(errs.ErrArg, "%s lacks a value: write --mca name value or --mca name=value", strings.TrimSpace("--mca "+name))
}

// mcaFlag collects each --mca. Pflag hands it one word, so for the two-word
// form it notes which positional argument will come next.
type mcaFlag struct {
	flags *pflag.FlagSet
	uses  []mcaUse
}

type mcaUse struct {
	Setting
	hasValue bool
	twoWords bool
	position int // how many positional arguments came before
}

func (*mcaFlag) Type() string   { return "name value" }
func (*mcaFlag) String() string { return "" }

func (f *mcaFlag) Set(word string) error {
	name, value, joined := strings.Cut(word, "=")
	f.uses = append(f.uses, mcaUse{Setting{name, value}, joined, !joined, f.flags.NArg()})
	if !joined {
		f.expectNegativeNumber()
	}
	return nil
}

// valueIsPositional reports whether a positional argument followed use i before
// the next use, and is its value.
func (f *mcaFlag) valueIsPositional(i int) bool {
	end := f.flags.NArg()
	if i+1 < len(f.uses) {
		end = min(end, f.uses[i+1].position)
	}
	return !f.uses[i].hasValue && f.uses[i].position < end
}

// expectNegativeNumber lets "--mca name -10" parse. Pflag reads -10 as the
// shorthands 1 and 0, so each digit becomes a hidden flag: all of them or none,
// so that a number does not lose the digits that the application uses.
func (f *mcaFlag) expectNegativeNumber() {
	digits := strings.Split("0123456789", "")
	if slices.ContainsFunc(digits, func(d string) bool { return f.flags.ShorthandLookup(d) != nil }) {
		return
	}
	for _, digit := range digits {
		flag := f.flags.VarPF(digitFlag{f}, "mca-digit-"+digit, digit, "")
		flag.NoOptDefVal, flag.Hidden = digit, true
	}
}

type digitFlag struct{ mca *mcaFlag }

func (digitFlag) Type() string   { return "digit" }
func (digitFlag) String() string { return "" }

func (d digitFlag) Set(digit string) error {
	use := &d.mca.uses[len(d.mca.uses)-1]
	if !use.twoWords || use.position != d.mca.flags.NArg() {
		return errors.New("a negative number must follow --mca name, or --")
	}
	if !use.hasValue {
		use.Value, use.hasValue = "-", true
	}
	use.Value += digit
	return nil
}

// tuneFlag collects each --tune.
type tuneFlag []string

func (*tuneFlag) Type() string     { return "files" }
func (f *tuneFlag) String() string { return strings.Join(*f, ",") }

func (f *tuneFlag) Set(files string) error {
	*f = append(*f, files)
	return nil
}

// scanArgs picks each --mca out of a command line whose other flags are unknown.
func scanArgs(args []string) ([]Setting, error) {
	var settings []Setting
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if args[i] != "--mca" && args[i] != "-mca" {
			continue
		}
		if i++; i == len(args) {
			return nil, missingValue("")
		}
		name, value, joined := strings.Cut(args[i], "=")
		if !joined {
			if i++; i == len(args) || slices.Contains([]string{"--", "--mca", "-mca"}, args[i]) {
				return nil, missingValue(name)
			}
			value = args[i]
		}
		settings = append(settings, Setting{name, value})
	}
	return settings, nil
}
