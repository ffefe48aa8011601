//go:build long

package progress

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// guards are the lines that keep work from being stranded or a waiter from being
// missed, each with what the code is without it, and the test that then fails.
var guards = []struct{ file, line, without, test string }{
	{"engine.go", "if e.queue.Load() == nil || !e.TryEnter() {", "{", "TestTaskQueuedBeforeTheHolderLeavesRuns"},
	{"task.go", "if e.TryEnter() {\n\t\te.Leave()\n\t}", "", "TestTaskQueuedAfterTheHolderLeavesRuns"},
	{"engine.go", "e.armed || e.queue.Load() != nil", "e.armed", "TestQueuedTaskIsNotOvertaken"},
	{"engine.go", "e.runDeferred()\n\t\te.locked.Store(false)", "e.locked.Store(false)", "TestTasksQueuedByTasksRunInOrder"},
	{"outside.go", "for o.due.Load() &&", "if o.due.Load() &&", "TestOutsideTaskAddedWhileAnotherRunsIsRun"},
	{"background.go", "if e.poll() {", "if false {", "TestArrivalJustBeforeArmingIsSeen"},
	{"engine.go", "e.callerPolled = true\n\t\te.Wake()", "e.callerPolled = true", "TestProgressGoesOnAfterACallerLeaves"},
	{"engine.go", "e.sleepers.takeHandover() {\n\t\te.Wake()", "e.sleepers.takeHandover() {", "TestLeavingHandsPollingOverForASleeper"},
	{"sleep.go", "e.stopPolling(t)\n\te.Wake()", "e.stopPolling(t)", "TestNoWaiterWaitsForATick/Await"},
	{"event.go", "e.Wake()", "", "TestNoWaiterWaitsForATick/Notify"},
	{"sleep.go", "if w.over(ev) {\n\t\treturn true\n\t}", "", "TestCompletionJustBeforeSleepIsSeen"},
	{"sleep.go", "if shared {", "if shared && false {", "TestWaitForAnySeesAMemberStartedAgain"},
	{"waker.go", "case <-w.signal:\n\t\treturn\n", "", "TestSleepOnDescriptorsEnds/woken_before"},
}

func TestEachGuardHasATestThatFailsWithoutIt(t *testing.T) {
	for _, g := range guards {
		t.Run(g.test, func(t *testing.T) {
			source, err := os.ReadFile(g.file)
			if count := strings.Count(string(source), g.line); err != nil || count != 1 {
				t.Fatalf("%s has %q %d times (%v)", g.file, g.line, count, err)
			}
			changed, overlay := filepath.Join(t.TempDir(), g.file), filepath.Join(t.TempDir(), "overlay.json")
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {g.file: changed}})
			if err != nil {
				t.Fatal(err)
			}
			for path, content := range map[string]string{changed: strings.Replace(string(source), g.line, g.without, 1), overlay: string(replace)} {
				if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, _ := exec.Command("go", "test", "-vet=off", "-timeout=1m", "-overlay", overlay, "-run", g.test, ".").CombinedOutput()
			if !strings.Contains(string(output), "--- FAIL: "+g.test) {
				t.Errorf("without %q the test does not fail:\n%s", g.line, output)
			}
		})
	}
}
