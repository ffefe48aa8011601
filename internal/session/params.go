package session

import (
	"math"
	"time"

	"github.com/mica-mpi/mica/params"
)

// Core is the parameters that belong to no component.
type Core struct {
	ParamCheck, SyncSends, YieldWhenIdle, Singleton *params.Param[bool]
	CheckCollectives, CheckBuffers, Survive         *params.Param[bool]
	BsendLimit, UnexpectedLimit                     *params.Param[int]
	StartupTimeout, HangTimeout                     *params.Param[time.Duration]
}

func registerCore(set *params.Set) Core {
	r := set.For("mpi", "")
	return Core{
		ParamCheck: r.Bool(params.Spec{
			Name: "param_check", Level: 9,
			Help: "Check the meaning of each call's arguments. The checks that keep memory safe are always made.",
		}, true),
		SyncSends: r.Bool(params.Spec{
			Name: "sync_sends", Level: 3,
			Help: "Make standard sends synchronous, to expose a program that relies on buffering.",
		}, false),
		CheckCollectives: r.Bool(params.Spec{
			Name: "check_collectives", Level: 3,
			Help: "Compare every rank's arguments before each collective, and report goroutines whose collectives overlap on one communicator. Slow.",
		}, false),
		CheckBuffers: r.Bool(params.Spec{
			Name: "check_buffers", Level: 3,
			Help: "Report a buffer that is changed, or given to a second receive, while a request owns it. Slow.",
		}, false),
		Survive: r.Bool(params.Spec{
			Name: "ft_enable", Level: 3,
			Help: "Let the job outlive ranks that die, and allow Revoke, Agree, Shrink and Survive. mpirun --with-ft ulfm sets it.",
		}, false),
		YieldWhenIdle: r.Bool(params.Spec{
			Name: "yield_when_idle", Level: 5,
			Help: "Make a waiting rank yield its core at once instead of spinning. Unless set, it does so when ranks outnumber cores.",
		}, false),
		Singleton: r.Bool(params.Spec{
			Name: "singleton", Level: 3,
			Help: "Run as a job of one rank whatever launched the process, as in a task farm.",
		}, false),
		BsendLimit: r.Size(params.Spec{
			Name: "bsend_limit", Level: 4,
			Help: "The most memory that a rank's undelivered buffered sends may hold.",
		}, 256<<20, 0, math.MaxInt),
		UnexpectedLimit: r.Size(params.Spec{
			Name: "unexpected_limit", Level: 4,
			Help: "How much memory a rank's messages may hold before their receives are posted; beyond it, senders wait. " +
				"The peers share it evenly, but each gets at least 256 KiB, or all of it if that is less. All ranks must agree.",
		}, 32<<20, 0, math.MaxInt),
		StartupTimeout: r.Duration(params.Spec{
			Name: "startup_timeout", Level: 3,
			Help: "How long a rank waits for the launcher and the other ranks at start-up. 0 waits for ever. " +
				"Unless it is set, ranks with no launcher wait 15 minutes for each other to start.",
		}, 2*time.Minute),
		HangTimeout: r.Duration(params.Spec{
			Name: "hang_timeout", Level: 3,
			Help: "How long a call may wait before the rank logs what it waits for. The call goes on waiting. 0 is off.",
		}, 0),
	}
}
