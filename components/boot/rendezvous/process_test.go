package rendezvous_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/components/boot/rendezvous"
	"github.com/mica-mpi/mica/framework/boot/boottest"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func environment(rank, size, port int) []string {
	return append(os.Environ(), fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", size), "MASTER_ADDR=127.0.0.1",
		fmt.Sprint("MASTER_PORT=", port-1), "MICA_JOB_SECRET="+rendezvous.Secret, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
}

// runCopies starts the ranks, last first, and never kills one for another's failure.
func runCopies(ctx context.Context, t testing.TB, ranks int, command []string, env ...string) error {
	port, results := rendezvous.ReservePort(t), make(chan error)
	for rank := ranks - 1; rank >= 0; rank-- {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Env = append(environment(rank, ranks, port), env...)
		go func() {
			out, err := cmd.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("rank %d: %w: %s", rank, err, out)
			}
			results <- err
		}()
	}
	var err error
	for range ranks {
		err = errors.Join(err, <-results)
	}
	return err
}

func TestConformance(t *testing.T) {
	boottest.Check(t, "rendezvous", boottest.Launcher{Run: func(ctx context.Context, ranks int, command []string) error {
		return runCopies(ctx, t, ranks, command)
	}})
}

const rankVariable = "MICA_TEST_OBEY"

// TestObey is a rank that does what each line of its input says, and answers with a line.
// At the end of its input it finalizes.
func TestObey(t *testing.T) {
	if os.Getenv(rankVariable) == "" {
		t.Skip("it is a rank of other tests")
	}
	mpi.Main(func(world *mpi.Comm) error {
		fmt.Println("started")
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var verb string
			var number int
			var err error
			_, _ = fmt.Sscan(lines.Text(), &verb, &number) // not every verb has a number
			switch verb {
			case "abort":
				world.Abort(number)
			case "send":
				err = world.Send(mpi.Buffer{}, number, 0)
			case "receive":
				_, err = world.Recv(mpi.Buffer{}, number, 0)
			case "count":
				_, err = mpi.Survive(world, func(c *mpi.Comm) (err error) {
					number, err = mpi.AllreduceValue(c, 1, mpi.Sum)
					return err
				})
				fmt.Print(number, " survive: ")
			case "init":
				_, err = mpi.Init()
			case "secret":
				err = fmt.Errorf("[%s]", os.Getenv("MICA_JOB_SECRET"))
			}
			fmt.Println(err)
		}
		return nil
	})
	os.Exit(0)
}

var obey = []string{os.Args[0], "-test.run=^TestObey$"}

type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	stderr bytes.Buffer
}

func startJob(t testing.TB, size int, env ...string) (ranks []*process) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	port := rendezvous.ReservePort(t)
	for rank := range size {
		p := &process{t: t, cmd: exec.CommandContext(ctx, obey[0], obey[1:]...)}
		p.cmd.Env, p.cmd.Stderr = append(append(environment(rank, size, port), rankVariable+"=1"), env...), &p.stderr
		input, inErr := p.cmd.StdinPipe()
		output, outErr := p.cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, p.cmd.Start()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.cmd.Wait() })
		p.input, p.output, ranks = input, bufio.NewReader(output), append(ranks, p)
	}
	for _, p := range ranks {
		p.wantAnswer("started")
	}
	return ranks
}

func (p *process) tell(line string) *process {
	fmt.Fprintln(p.input, line)
	return p
}

func (p *process) signal(signal syscall.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) wantAnswer(want string) {
	p.t.Helper()
	if line, _ := p.output.ReadString('\n'); !strings.Contains(line, want) {
		_ = p.cmd.Process.Kill()
		p.t.Fatalf("got %q, want %q; %v:\n%s", line, want, p.cmd.Wait(), &p.stderr)
	}
}

func (p *process) wantExit(code int, text string) {
	p.t.Helper()
	_ = p.cmd.Wait()
	if said := p.stderr.String(); p.cmd.ProcessState.ExitCode() != code || !strings.Contains(said, text) || strings.Contains(said, rendezvous.Secret) {
		p.t.Errorf("%v, want status %d, %q and no secret in:\n%s", p.cmd.ProcessState, code, text, said)
	}
}

func TestAStoppedRankZeroHoldsUpNothing(t *testing.T) {
	t.Parallel()
	ranks := startJob(t, 8)
	ranks[0].signal(syscall.SIGSTOP)
	ranks[3].tell("receive 6")
	ranks[6].tell("send 3").wantAnswer("<nil>") // the two have not talked before
	ranks[3].wantAnswer("<nil>")

	ranks[1].tell("abort 7")
	ranks[1].wantExit(7, "Abort on rank 1")
	for _, p := range ranks[2:] {
		p.wantExit(7, "rank 1 aborted with code 7")
	}
	ranks[0].signal(syscall.SIGCONT)
	if ranks[0].cmd.Wait() == nil {
		t.Error("rank 0 succeeds once it is resumed")
	}
}

func TestAKillEndsRanksThatMakeNoCall(t *testing.T) {
	for name, tc := range map[string]struct{ stopped, killed int }{"rank 0 dies": {1, 0}, "rank 0 is stopped": {0, 5}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ranks := startJob(t, 8)
			waiter := ranks[(tc.killed+5)%8].tell(fmt.Sprint("receive ", tc.killed))
			ranks[tc.stopped].signal(syscall.SIGSTOP)
			ranks[tc.killed].signal(syscall.SIGKILL)
			blame := fmt.Sprintf("rank %d failed", tc.killed)
			waiter.wantAnswer(blame)
			for rank, p := range ranks {
				if rank != tc.stopped && rank != tc.killed {
					p.wantExit(1, blame)
				}
			}
		})
	}
}

func TestSurvivorsGoOnAndFinalize(t *testing.T) {
	t.Parallel()
	ranks := startJob(t, 8, "OMPI_MCA_mpi_ft_enable=true")
	survivors := ranks[5:]
	for _, p := range ranks[:5] {
		p.signal(syscall.SIGKILL)
	}
	time.Sleep(time.Second) // longer than a death is otherwise outlived
	for _, p := range survivors {
		p.tell("count").input.Close()
	}
	for _, p := range survivors {
		p.wantAnswer("3 survive: <nil>")
		p.wantExit(0, "rank 0 failed")
	}
}

func TestTheSecretStaysWithTheFirstSession(t *testing.T) {
	t.Parallel()
	ranks := startJob(t, 2, "OMPI_MCA_boot_base_verbose=100", "OMPI_MCA_btl_base_verbose=100", "OMPI_MCA_mpi_show_mca_params=all")
	ranks[1].tell("secret").wantAnswer("[]")
	ranks[1].tell("init").wantAnswer("already joined its job")
	for _, p := range ranks {
		p.input.Close()
	}
	ranks[0].wantExit(0, "boot_rendezvous_secret_file")
	ranks[1].wantExit(0, "joined")
}

// btl tcp adds the variable to its key, if it finds it.
func TestTLSJoinsARankThatHasTheSecretInAFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(file, []byte(rendezvous.Secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	script := `if [ $RANK = 1 ]; then unset MICA_JOB_SECRET; export OMPI_MCA_boot_rendezvous_secret_file="$0"; fi; exec "$@"`
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := append([]string{"sh", "-c", script, file}, obey...)
	if err := runCopies(ctx, t, 2, command, rankVariable+"=1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_tls=true"); err != nil {
		t.Error(err)
	}
}

func TestALauncherWins(t *testing.T) {
	result := testjob.Job{Ranks: 2, Env: []string{"RANK=0", "WORLD_SIZE=9", "MICA_JOB_SECRET=" + rendezvous.Secret}}.Launch(t, func() {
		mpi.Main(func(world *mpi.Comm) error {
			fmt.Println(world.Size())
			return nil
		})
	})
	if result != (testjob.Result{Stdout: "2\n2\n"}) {
		t.Errorf("%+v", result)
	}
}

func TestWithoutASecretAProcessRunsAlone(t *testing.T) {
	for variables, want := range map[string]string{
		"JOB_COMPLETION_INDEX=2":                                                "",
		"RANK=0 WORLD_SIZE=1":                                                   "",
		"RANK=1 WORLD_SIZE=4 OMPI_MCA_mpi_singleton=true":                       "",
		"RANK=1 WORLD_SIZE=4 OMPI_MCA_mpi_singleton=true MICA_JOB_SECRET=short": "",
		"RANK=1 WORLD_SIZE=4 MASTER_ADDR=a.test":                                "runs alone, as a job of one rank; to form one job of the WORLD_SIZE=4 processes, set MICA_JOB_SECRET",
		"WORLD_SIZE=4":                                                          "MASTER_ADDR to the host of rank 0, RANK to",
	} {
		t.Run(variables, func(t *testing.T) {
			rendezvous.SetOnly(t, variables)
			var log strings.Builder
			s, err := mpi.Init(mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			if err != nil {
				t.Fatal(err)
			}
			if size, said := s.World().Size(), log.String(); size != 1 || !strings.Contains(said, want) || want == "" && said != "" {
				t.Errorf("%d ranks, and the log has %q; want 1 and %q", size, said, want)
			}
			if err := s.Finalize(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARefusedLaunchIsToldOfTheSecret(t *testing.T) {
	rendezvous.SetOnly(t, "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1")
	if _, err := mpi.Init(); !strings.Contains(fmt.Sprint(err), "srun --mpi=pmi2") || !strings.Contains(fmt.Sprint(err), "set MICA_JOB_SECRET") {
		t.Error(err)
	}
}

func cpuOfChildren() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkStart times a whole job that does nothing, from the first fork to the last exit.
func BenchmarkStart(b *testing.B) {
	for _, size := range []int{64, 128, 256} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			before := cpuOfChildren()
			for b.Loop() {
				if err := runCopies(b.Context(), b, size, obey, rankVariable+"=1"); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric((cpuOfChildren()-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

// BenchmarkEnd times from a fault to the last exit, among 64 idle ranks of which rank 0 is stopped.
func BenchmarkEnd(b *testing.B) {
	for name, fault := range map[string]func(*process){
		"abort": func(p *process) { p.tell("abort 7") },
		"kill":  func(p *process) { p.signal(syscall.SIGKILL) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				ranks := startJob(b, 64)
				ranks[0].signal(syscall.SIGSTOP)
				b.StartTimer()
				fault(ranks[1])
				for _, p := range ranks[1:] {
					_ = p.cmd.Wait()
				}
				ranks[0].signal(syscall.SIGKILL)
			}
		})
	}
}
