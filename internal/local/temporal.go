package local

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	commonpb "go.temporal.io/api/common/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// TemporalOptions configures StartTemporal.
type TemporalOptions struct {
	// StateDir keeps workflows from one start to the next, and lets processes
	// share one server. If it is empty, they are kept in memory.
	StateDir string
	// Headless leaves out the Web UI.
	Headless bool
	// Heal starts a server with a StateDir again if it ends or stops answering.
	Heal bool
	// Say, which may be nil, is told of slow steps and of faults.
	Say func(string)
}

// Temporal is a Temporal development server on loopback, with the namespace "default".
type Temporal struct {
	// Address is the host and port for clients.
	Address string
	// UI is the Web UI's URL; empty if whoever started the server wanted none.
	UI string
	// Shared reports that the server was already running for another user of
	// the same StateDir.
	Shared bool
	// Lost gets an error if healing fails, or needs this process to start afresh.
	Lost <-chan error

	dir  string
	stop func() error
}

// StartTemporal starts a server, or joins the one that runs for the same
// StateDir, and waits until it can run workflows.
func StartTemporal(ctx context.Context, options TemporalOptions) (*Temporal, error) {
	if options.StateDir != "" {
		return shareTemporal(ctx, options)
	}
	program, err := Program(ctx, "temporal", options.Say)
	if err != nil {
		return nil, err
	}
	var ports temporalPorts
	stop, err := StartTemporary(ctx, "temporal", func(dir string) (_ Command, err error) {
		ports, err = chooseTemporalPorts(temporalPorts{}, options.Headless)
		return temporalCommand(ctx, program, dir, ports), err
	})
	if err != nil {
		return nil, err
	}
	return ports.temporal(stop), nil
}

// Stop ends this use of the server, and the server too unless others still use
// it. Calling it again does nothing.
func (t *Temporal) Stop() error { return t.stop() }

// CheckRoom fails if the disk of the server's state is full.
func (t *Temporal) CheckRoom() error { return checkRoom(t.dir) }

// temporalStopSignal skips a graceful stop, which spends seconds on draining
// long polls and saves nothing: whatever Temporal acknowledged is committed.
const temporalStopSignal = "KILL"

type temporalPorts struct {
	GRPC int `json:"grpc"`
	UI   int `json:"ui,omitempty"`
}

// chooseTemporalPorts keeps the earlier ports where it can, so that a link to
// the Web UI works from one command to the next.
func chooseTemporalPorts(earlier temporalPorts, headless bool) (temporalPorts, error) {
	ports := earlier
	wanted := []*int{&ports.GRPC, &ports.UI}
	if headless {
		ports.UI, wanted = 0, wanted[:1]
	}
	for _, port := range wanted {
		if *port == 0 || !portFree(*port) {
			if err := ChoosePorts(port); err != nil {
				return ports, err
			}
		}
	}
	return ports, nil
}

func (p temporalPorts) temporal(stop func() error) *Temporal {
	t := &Temporal{Address: address(p.GRPC), stop: sync.OnceValue(stop)}
	if p.UI != 0 {
		t.UI = "http://" + address(p.UI)
	}
	return t
}

func temporalCommand(ctx context.Context, program, dir string, ports temporalPorts) Command {
	command := []string{program, "server", "start-dev", "--ip", loopback, "--port", strconv.Itoa(ports.GRPC),
		"--env-file", filepath.Join(dir, "no-presets.yaml"),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		// With one partition, a task never waits to be forwarded to its poller.
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1",
		"--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
		// At the default of 20, each activity and child workflow waits up to 50 ms to be handed out.
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=500",
	}
	if ports.UI == 0 {
		command = append(command, "--headless")
	} else {
		command = append(command, "--ui-port", strconv.Itoa(ports.UI))
		// Only the releases whose Web UI fetches news know the flag.
		const noNews = "--ui-disable-news-fetch"
		if help, _ := exec.CommandContext(ctx, program, "server", "start-dev", "--help").Output(); bytes.Contains(help, []byte(noNews)) {
			command = append(command, noNews)
		}
	}
	return Command{Args: command, Env: append(EnvironWithout("TEMPORAL_", "OTEL_"), "TEMPORAL_VERSION_CHECK_DISABLED=1"), Ready: ports.ready}
}

func (p temporalPorts) dial() (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address(p.GRPC), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
}

// ready prepares the namespace as soon as the server answers.
func (p temporalPorts) ready(ctx context.Context) error {
	if err := p.answers(ctx); err != nil {
		return err
	}
	conn, err := p.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	return prepareNamespace(ctx, conn)
}

// answers asks the history and matching services, because the health check passes without them.
func (p temporalPorts) answers(ctx context.Context) error {
	conn, err := p.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	service := workflowservice.NewWorkflowServiceClient(conn)
	const probe = "ebb-probe"
	_, err = service.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: probe},
	})
	if err != nil {
		return err
	}
	_, err = service.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: probe},
	})
	if status.Code(err) == codes.NotFound {
		return nil
	}
	return err
}
