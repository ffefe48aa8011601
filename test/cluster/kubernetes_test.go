//go:build cluster && linux

package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

const kubernetesExample = "../../examples/kubernetes"

// TestKubernetes applies the example's manifests as the manual says, and plays the kubelet.
func TestKubernetes(t *testing.T) {
	h := newSwitchedHosts(t, 4)
	manifests, secret := t.TempDir(), rand.Text()
	for _, name := range []string{"kustomization.yaml", "job.yaml", "service.yaml"} {
		putFile(t, filepath.Join(manifests, name), readFile(t, filepath.Join(kubernetesExample, name)))
	}
	putFile(t, filepath.Join(manifests, "secret"), secret+"\n")
	image := buildImage(t, kubernetesExample)
	kubectl := startControlPlane(t, h)

	apply := func(t *testing.T, namespace string) *kubelet {
		kubectl.with("create", "namespace", namespace).mustSucceed(t)
		kubectl := kubectl.with("--namespace", namespace)
		kubectl.with("apply", "-k", manifests).mustSucceed(t, "secret/pi created", "service/pi created", "job.batch/pi created")
		return newKubelet(t, kubectl, h, image)
	}

	t.Run("the job completes", func(t *testing.T) {
		k := apply(t, "completes")
		for _, index := range []int{3, 1, 2, 0} { // the others start before pod 0's name resolves
			k.schedule(index)
			k.start(index)
		}
		for index := range k.pods {
			want := fmt.Sprintf("rank %d of 4 runs on pi-%[1]d\n", index)
			if index == 0 {
				want += "pi is 3.141592654\n"
			}
			if log := k.finish(index, 0); log != want {
				t.Errorf("pod %d logs %q, want %q", index, log, want)
			}
		}
		k.kubectl.with("wait", "--for=condition=complete", "job/pi").mustSucceed(t)
	})

	t.Run("a killed pod fails the job", func(t *testing.T) {
		k := apply(t, "fails")
		for index := range k.pods {
			k.schedule(index)
		}
		for index := range k.pods {
			// They compute for days, without an MPI call.
			k.start(index, "--steps", "1000000000000000")
		}
		for _, p := range k.pods {
			p.process.awaitOutput("runs on")
		}
		k.pods[0].process.kill()
		for _, p := range k.pods[1:] {
			p.process.wantExit(1, "rank 0 failed")
		}
		k.finish(0, -1) // only now, so that the controller cannot have ended the others
		k.kubectl.with("wait", "--for=condition=failed", "job/pi").mustSucceed(t)
		if pods := k.kubectl.with("get", "pods", "-o", "name").mustSucceed(t); strings.Count(pods, "pod/pi-0-") != 1 {
			t.Errorf("pod 0 was replaced:\n%s", pods)
		}
	})

	t.Run("a limit for each index spares the other pods", func(t *testing.T) {
		job := filepath.Join(manifests, "job.yaml")
		putFile(t, job, strings.Replace(readFile(t, job), "backoffLimit:", "backoffLimitPerIndex:", 1))
		k := apply(t, "survives")
		k.setStatus(0, `{"phase": "Failed"}`)
		k.kubectl.with("wait", "--for=jsonpath={.status.failedIndexes}=0", "job/pi").mustSucceed(t)
		for index := 1; index < len(k.pods); index++ {
			k.setStatus(index, `{"phase": "Succeeded"}`)
		}
		k.kubectl.with("wait", "--for=condition=failed", "job/pi").mustSucceed(t)
		k.kubectl.with("get", "job/pi", "-o", "jsonpath={.status.completedIndexes}").mustSucceed(t, "1-3")
	})
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// startControlPlane runs etcd, the API server and the controllers on host 1 until the
// test ends, and returns its kubectl.
func startControlPlane(t *testing.T, h *hosts) command {
	program := func(name string) command {
		return command(h.names.On(1)).with(condaProgram(t, "kubernetes", name, "kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4"))
	}
	dir, token := t.TempDir(), rand.Text()
	file := func(name string) string { return filepath.Join(dir, name) }
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	putFile(t, file("key"), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	putFile(t, file("tokens"), token+",admin,1,system:masters\n")
	putFile(t, file("config"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": %q}}],
		"users": [{"name": "admin", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}]}`, file("apiserver.crt"), token))

	program("etcd").with("--data-dir", file("etcd")).startDaemon(t)
	program("kube-apiserver").with("--etcd-servers", "http://127.0.0.1:2379", "--cert-dir", dir, "--token-auth-file", file("tokens"),
		"--service-account-key-file", file("key"), "--service-account-signing-key-file", file("key"),
		"--service-account-issuer", "test", "--service-cluster-ip-range", "10.96.0.0/24",
		"--bind-address", "127.0.0.1", "--advertise-address", netns.Address(1)).startDaemon(t)
	await(t, "the API server listens", func() bool {
		return h.shell(1, "ss --no-header --listening --tcp sport 6443").mustSucceed(t) != ""
	})
	kubectl := program("kubectl").with("--kubeconfig", file("config"), "--cache-dir", file("cache"))
	await(t, "the API server is ready", func() bool {
		_, err := kubectl.with("get", "--raw", "/readyz").run(t)
		return err == nil
	})
	program("kube-controller-manager").with("--kubeconfig", file("config"), "--leader-elect=false", "--secure-port=0",
		"--controllers=job,serviceaccount,endpointslice").startDaemon(t)
	return kubectl
}
