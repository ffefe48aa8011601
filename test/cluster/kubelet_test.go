//go:build cluster && linux

package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// image is what a Containerfile of FROM scratch, COPY, USER and ENTRYPOINT describes.
type image struct {
	root, user string
	entrypoint []string
}

func buildImage(t *testing.T, source string) image {
	context, built := t.TempDir(), image{root: t.TempDir()}
	command{"env", "CGO_ENABLED=0", "go", "build", "-C", source, "-o", filepath.Join(context, "pi"), "."}.mustSucceed(t)
	for line := range strings.Lines(readFile(t, filepath.Join(source, "Containerfile"))) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case verb == "#", verb == "FROM" && rest == "scratch":
		case verb == "COPY":
			from, to, _ := strings.Cut(rest, " ")
			putFile(t, filepath.Join(built.root, to), readFile(t, filepath.Join(context, from)))
		case verb == "USER":
			built.user = rest
		case verb == "ENTRYPOINT" && json.Unmarshal([]byte(rest), &built.entrypoint) == nil:
		default:
			t.Fatalf("the test cannot follow %q", line)
		}
	}
	return built
}

// pod has the fields of a Pod that the kubelet acts on.
type pod struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		Hostname, Subdomain string
		Containers          []struct {
			Command, Args []string
			Env           []variable
		}
	}
	process *process
}

type variable struct {
	Name, Value string
	ValueFrom   struct {
		FieldRef     *struct{ FieldPath string }
		SecretKeyRef *struct{ Name, Key string }
	}
}

// kubelet stands in for the scheduler, the kubelet, the container engine and DNS. The pod
// of index i runs on host i+1.
type kubelet struct {
	t       *testing.T
	kubectl command
	hosts   *hosts
	image   image
	pods    []*pod // by index
}

func getObject[T any](k *kubelet, what ...string) (object T) {
	k.t.Helper()
	if err := json.Unmarshal([]byte(k.kubectl.with("get", "-o", "json").with(what...).mustSucceed(k.t)), &object); err != nil {
		k.t.Fatal(err)
	}
	return object
}

// newKubelet waits until the Job controller has made a pod for each host.
func newKubelet(t *testing.T, kubectl command, h *hosts, image image) *kubelet {
	k := &kubelet{t, kubectl, h, image, make([]*pod, len(h.names))}
	var pods []*pod
	await(t, "the Job has its pods", func() bool {
		pods = getObject[struct{ Items []*pod }](k, "pods").Items
		return len(pods) == len(k.pods)
	})
	for _, p := range pods {
		index, err := strconv.Atoi(p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
		if err != nil {
			t.Fatal(err)
		}
		k.pods[index] = p
	}
	putFile(t, filepath.Join(image.root, "etc/nsswitch.conf"), "hosts: files\n")
	putFile(t, filepath.Join(image.root, "etc/hosts"), "127.0.0.1 localhost\n")
	putFile(t, filepath.Join(image.root, "dev/null"), "")
	if err := os.MkdirAll(filepath.Join(image.root, "proc"), 0o755); err != nil {
		t.Fatal(err)
	}
	return k
}

func (k *kubelet) setStatus(index int, status string) {
	k.t.Helper()
	k.kubectl.with("patch", "pod", k.pods[index].Metadata.Name, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`).mustSucceed(k.t)
}

// schedule gives a pod its address, and its name once the Service publishes that. The pod
// is never reported ready.
func (k *kubelet) schedule(index int) {
	address := netns.Address(index + 1)
	k.setStatus(index, fmt.Sprintf(`{"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}]}`, address))
	var names string
	await(k.t, "the Service publishes "+address, func() bool {
		names = k.publishedNames()
		return strings.Contains(names, address+" ")
	})
	putFile(k.t, filepath.Join(k.image.root, "etc/hosts"), "127.0.0.1 localhost\n"+names)
}

// publishedNames returns, as lines of a hosts file, the names of the headless Services' ready endpoints.
func (k *kubelet) publishedNames() (lines string) {
	objects := getObject[struct {
		Items []struct {
			Metadata  struct{ Labels map[string]string }
			Endpoints []struct {
				Addresses  []string
				Hostname   string
				Conditions struct{ Ready bool }
			}
		}
	}](k, "endpointslices", "--selector=service.kubernetes.io/headless")
	for _, slice := range objects.Items {
		for _, e := range slice.Endpoints {
			if e.Conditions.Ready && e.Hostname != "" {
				lines += fmt.Sprintf("%s %s.%s\n", e.Addresses[0], e.Hostname, slice.Metadata.Labels["kubernetes.io/service-name"])
			}
		}
	}
	return lines
}

func (k *kubelet) valueOf(p *pod, v variable) string {
	if ref := v.ValueFrom.SecretKeyRef; ref != nil {
		return string(getObject[struct{ Data map[string][]byte }](k, "secret", ref.Name).Data[ref.Key])
	}
	if v.ValueFrom.FieldRef == nil {
		return v.Value
	}
	field, key, _ := strings.Cut(strings.TrimSuffix(v.ValueFrom.FieldRef.FieldPath, "']"), "['")
	value := map[string]map[string]string{"metadata.labels": p.Metadata.Labels, "metadata.annotations": p.Metadata.Annotations}[field][key]
	if value == "" {
		k.t.Fatalf("pod %s has no %s", p.Metadata.Name, v.ValueFrom.FieldRef.FieldPath)
	}
	return value
}

// containerScript takes a root, a host name, a user and a command.
const containerScript = `root=$1 user=$3
hostname "$2"
shift 3
mount --bind -o ro "$root" "$root"
mount -t proc proc "$root/proc"
mount --bind /dev/null "$root/dev/null"
exec chroot --userspec="$user" "$root" "$@"`

// start runs a pod's container, which sees only the image and the pod's own variables.
func (k *kubelet) start(index int, extraArgs ...string) {
	p := k.pods[index]
	container := p.Spec.Containers[0]
	run := command{"ip", "netns", "exec", k.hosts.names[index], "env", "-i", "PATH=" + os.Getenv("PATH")}
	for _, v := range container.Env {
		run = run.with(v.Name + "=" + k.valueOf(p, v))
	}
	if container.Command == nil {
		container.Command = k.image.entrypoint
	}
	p.process = run.with("unshare", "--uts", "--mount", "sh", "-ec", containerScript, "sh", k.image.root, p.Spec.Hostname, k.image.user).
		with(container.Command...).with(container.Args...).with(extraArgs...).start(k.t)
}

// finish waits for a pod's container, reports how it ended, and returns its log.
func (k *kubelet) finish(index, wantStatus int) string {
	k.t.Helper()
	log := k.pods[index].process.wantExit(wantStatus)
	phase := "Failed"
	if wantStatus == 0 {
		phase = "Succeeded"
	}
	k.setStatus(index, fmt.Sprintf(`{"phase": %q}`, phase))
	return log
}
