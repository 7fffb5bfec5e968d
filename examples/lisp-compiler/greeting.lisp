(let library
  (record (greet (fn (person) (print (get person name))))
          (audit (fn (person) (print (get person secret)))))
  (let apply (fn (action value note) (action value))
    (apply (get library greet)
           (record (name "Ada") (secret "hunter2"))
           "a note that nobody reads")))
