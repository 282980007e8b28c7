//! The path from a variable to a value, such as `self`, `ports`, `@items`, `name`. It leads the estimate to the
//! value's limit in the schema.
//!
//! Kubernetes keeps paths in Go slices and extends them with `append`, which writes in place while the array has room.
//! Two paths that grow from one parent then share their last step, and the later wins. In
//! `self.items.all(x, x.a.all(y, y == x.b))`, the inner loop is thus counted by the limit of `x.b` and not of `x.a`.
//! That decides whether real definitions are accepted, so a [`Path`] shares its steps in just the same way.

use std::{cell::RefCell, rc::Rc};

#[derive(Clone, Default)]
pub struct Path<'e> {
    /// The shared array. As in Go, it doubles in length when a path outgrows it.
    steps: Rc<RefCell<Vec<&'e str>>>,
    length: usize,
}

impl<'e> Path<'e> {
    pub fn then(&self, step: &'e str) -> Self {
        let mut steps = self.steps.clone();
        if self.length == steps.borrow().len() {
            let mut longer = self.to_vec();
            longer.resize((2 * self.length).max(1), "");
            steps = Rc::new(RefCell::new(longer));
        }
        steps.borrow_mut()[self.length] = step;
        Self { steps, length: self.length + 1 }
    }

    pub fn to_vec(&self) -> Vec<&'e str> {
        self.steps.borrow()[..self.length].to_vec()
    }
}
