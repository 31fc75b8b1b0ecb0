//go:build tools

package operations_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const chart = "../../deploy/helm"

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

type container struct {
	Args      []string
	Env       []struct{ Name, Value string }
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct{ Containers []container }
		}
	}
}

func render(t *testing.T, values ...string) map[string]manifest {
	out, err := exec.Command(tool(t, "helm"), append([]string{"lint", "--strict", chart}, values...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = exec.Command(tool(t, "helm"), append([]string{"template", "retention", chart}, values...)...).Output()
	require.NoError(t, err)
	byKind := map[string]manifest{}
	for decoder := yaml.NewDecoder(bytes.NewReader(out)); ; {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return byKind
		}
		require.NoError(t, err)
		byKind[m.Kind] = m
	}
}

// No Kubernetes runs here, so the test starts the containers' commands itself, with their variables and their policy.
func TestTheChartsHookAndWorkerRun(t *testing.T) {
	t.Parallel()
	const policy = "# {{ no template }}\r\nrules: [{name: a, table: t, age: at, keep: 1d, action: delete}]\nschedules: [{name: often, cron: '@every 2s'}]\n"
	p := ebbtest.New(t, `CREATE TABLE t AS SELECT timestamptz '2001-01-01Z' AS at`, policy)
	rendered := render(t, "--set", "temporal.address="+pgtest.Temporal(t), "--set", "databases.shop.secret=shop,databases.shop.archiveClaim=files",
		"--set", "databases.shop.taskQueue="+p.Queue, "--set-file", "databases.shop.policy="+p.Path("ebb.yaml"))
	require.Equal(t, policy, rendered["ConfigMap"].Data["ebb.yaml"])
	enter := func(kind string) container {
		c := rendered[kind].Spec.Template.Spec.Containers[0]
		p.Setenv("TEMPORAL_ADDRESS", "")
		p.Setenv("EBB_LOCAL_TEMPORAL", "off")
		for _, variable := range c.Env {
			p.Setenv(variable.Name, strings.NewReplacer("/etc/ebb", p.Dir, ":9464", "127.0.0.1:0").Replace(variable.Value))
		}
		return c
	}

	c := enter("Deployment")
	worker := p.Start(c.Args...)
	worker.AwaitStderr("serving task queue")
	address := regexp.MustCompile(`http://[\d.:]+`).FindString(worker.Output().Stderr)
	for _, path := range []string{c.Liveness.HTTPGet.Path, c.Readiness.HTTPGet.Path} {
		response, err := http.Get(address + path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode, path)
	}
	p.Ebb(0, enter("Job").Args...)
	p.WaitFor(`SELECT NOT EXISTS (SELECT FROM t)`)
	p.WritePolicy(strings.Split(policy, "schedules")[0])
	p.Ebb(0, "schedule", "apply")
}

func TestTheChartRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	const two = "databases.a.secret=a,databases.a.policy=x,databases.b.secret=b,databases.b.policy=x"
	for values, want := range map[string]string{
		two: "set temporal.address",
		two + ",temporal.address=t:1,databases.a.taskQueue=q,databases.b.taskQueue=q": "share task queue q",
		two + ",temporal.address=t:1,databases.a.replica=2":                           "replica",
	} {
		out, err := exec.Command(tool(t, "helm"), "template", chart, "--set", values).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(out), want)
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../deploy/ebb@.service")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "ebb@.service")
	require.NoError(t, os.WriteFile(path, bytes.Replace(unit, []byte("ExecStart=ebb"), []byte("ExecStart=true"), 1), 0o600))
	out, err := exec.Command(tool(t, "systemd-analyze"), "verify", "--man=no", strings.Replace(path, "@", "@shop", 1)).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NotRegexp(t, `ebb@\w*\.service:\d+:`, string(out), "systemd only warns of a line that it ignores")
}

func TestTheImageSaysThatItNeedsTemporal(t *testing.T) {
	t.Parallel()
	dockerfile, err := os.ReadFile("../../Dockerfile")
	require.NoError(t, err)
	p := ebbtest.New(t, "", "")
	p.Setenv("TEMPORAL_ADDRESS", "")
	for _, variable := range regexp.MustCompile(`(?m)^ENV (\w+)=(.*)$`).FindAllStringSubmatch(string(dockerfile), -1) {
		p.Setenv(variable[1], variable[2])
	}
	require.Contains(t, p.Ebb(2, "worker").Stderr, "set TEMPORAL_ADDRESS")
}
