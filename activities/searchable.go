package activities

import (
	"context"
	"errors"
	"regexp"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
)

// isSearchable reports whether the namespace has each of ebb's search attributes, with the right type.
func isSearchable(ctx context.Context, c client.Client, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, courtesyTimeout)
	defer cancel()
	listed, err := c.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	for name, kind := range job.SearchAttributes() {
		found := listed.GetCustomAttributes()[name]
		if err != nil { // Temporal Cloud keeps the operator service from workers
			found = typeByQueries(ctx, c, namespace, name)
		}
		if found.String() != kind {
			return false
		}
	}
	return true
}

// typeByQueries tells the two keyword types by the filters that the server accepts: both take IN with a word,
// and only Keyword takes STARTS_WITH. Anything else is unspecified.
func typeByQueries(ctx context.Context, c client.Client, namespace, name string) enums.IndexedValueType {
	ask := func(filter string) error {
		_, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
			Namespace: namespace, PageSize: 1, Query: `WorkflowId = "ebb-probe" AND ` + name + filter,
		})
		return err
	}
	if ask(` IN ("ebb")`) != nil || isInOtherColumn(ctx, c, namespace, name) {
		return enums.INDEXED_VALUE_TYPE_UNSPECIFIED
	}
	err := ask(` STARTS_WITH "ebb"`)
	if err == nil {
		return enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused {
		return enums.INDEXED_VALUE_TYPE_KEYWORD_LIST
	}
	return enums.INDEXED_VALUE_TYPE_UNSPECIFIED
}

var otherColumn = regexp.MustCompile(`^(Int|Double|Bool|Datetime)\d+$`)

// isInOtherColumn is for SQL visibility stores, which let a filter compare a number with a word, but name each column by its type.
func isInOtherColumn(ctx context.Context, c client.Client, namespace, name string) bool {
	described, _ := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	for column, alias := range described.GetConfig().GetCustomSearchAttributeAliases() {
		if alias == name {
			return otherColumn.MatchString(column)
		}
	}
	return false
}
