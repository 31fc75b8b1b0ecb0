package activities

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb/ebb/internal/local"
)

func TestSearchAttributesAreFoundWithoutTheOperatorService(t *testing.T) {
	t.Parallel()
	server, err := local.StartTemporal(t.Context(), local.TemporalOptions{Headless: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	deny := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if strings.HasSuffix(method, "/ListSearchAttributes") {
			return status.Error(codes.PermissionDenied, "Request unauthorized.")
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	c, err := client.DialContext(t.Context(), client.Options{HostPort: server.Address, Logger: slog.New(slog.DiscardHandler),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(deny)}}})
	require.NoError(t, err)
	defer c.Close()
	_, err = c.OperatorService().AddSearchAttributes(t.Context(), &operatorservice.AddSearchAttributesRequest{Namespace: "default",
		SearchAttributes: map[string]enums.IndexedValueType{"Prose": enums.INDEXED_VALUE_TYPE_TEXT, "Number": enums.INDEXED_VALUE_TYPE_INT}})
	require.NoError(t, err)

	require.Eventually(t, func() bool { return isSearchable(t.Context(), c, "default") }, time.Minute, 100*time.Millisecond)
	for _, name := range []string{"Missing", "Prose", "Number"} {
		require.Equal(t, enums.INDEXED_VALUE_TYPE_UNSPECIFIED, typeByQueries(t.Context(), c, "default", name), name)
	}
}
