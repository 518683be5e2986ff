package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams/streamstest"
)

func TestLateActivityJoinsTwoPeriods(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 3, 2, 9, minute, 0, 0, time.UTC) }
	lake := streamstest.New[period](t, studyPeriods())
	lake.Put("admin.students", 7, student{ID: 7, Name: "Ada"})
	lake.Put("learning.activity", 1, activity{ID: 1, StudentID: 7, CourseCode: "M1", Minutes: 5, StartedAt: at(0)})
	lake.Put("learning.activity", 2, activity{ID: 2, StudentID: 7, CourseCode: "M1", Minutes: 5, StartedAt: at(50)})
	require.Len(t, lake.Rows(), 2)

	lake.Put("learning.activity", 3, activity{ID: 3, StudentID: 7, CourseCode: "H2", Minutes: 5, StartedAt: at(25)})
	lake.Put("admin.courses", "M1", course{Code: "M1", Title: "Algebra"})
	want := period{StudentID: 7, Student: new("Ada"), StartedAt: at(0), EndedAt: at(55), Activities: 3, Courses: []string{"Algebra", "H2"}}
	require.Equal(t, []period{want}, lake.Rows())
	require.Equal(t, lake.Rows(), lake.Rebuilt())

	lake.Delete("learning.activity", 3)
	require.Len(t, lake.Rows(), 2)
}
